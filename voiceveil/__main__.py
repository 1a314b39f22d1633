from voiceveil.app.cli import main

main()
