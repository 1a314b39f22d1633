"""What a peer may learn about many devices. Each device answers from what it has stored."""

QUESTIONS = {
    "headset": "Is your microphone a headset?",
    "words": "Is your usual level words?",
    "company": "Were others heard in most of the places that you rated?",
}
