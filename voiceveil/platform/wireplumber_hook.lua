-- voiceveil keeps apps away from the real microphone with this. `voiceveil release` removes it.
-- An app that asks for a real microphone is linked to the virtual one, before it can get a single sample.
-- The hook does nothing while voiceveil's devices are not there.

local linking = require ("linking-utils")
local common = require ("common-utils")

local function is_allowed (app)
  local metadata = common.get_default_metadata_object ()
  local names = metadata and metadata:find (0, "voiceveil.allowed")
  for _, name in ipairs (names and Json.Raw (names):parse () or {}) do
    if name:lower () == app:lower () then
      return true
    end
  end
  return false
end

local function is_ours (name)
  return name == "voiceveil" or name:find ("^voiceveil[ _]") ~= nil
end

SimpleEventHook {
  name = "voiceveil/hide-real-microphones",
  after = {
    "linking/find-defined-target",
    "linking/find-default-target",
    "linking/find-best-target",
    "linking/get-filter-from-target",
  },
  before = "linking/prepare-link",
  interests = { EventInterest { Constraint { "event.type", "=", "select-target" } } },
  execute = function (event)
    local _, items, stream, _, _, target = linking:unwrap_select_target_event (event)
    if not target or not (target.properties ["media.class"] or ""):find ("^Audio/Source") then
      return
    end

    local properties = stream:get_associated_proxy ("node").properties
    local app = properties ["application.name"] or properties ["node.name"] or ""
    -- The server's own filters and the volume meters are left to the guard, which sees where they lead.
    if properties ["node.link-group"] or common.parseBool (properties ["resample.peaks"]) then
      return
    end
    if is_ours (app) or is_ours (target.properties ["node.name"] or "") or is_allowed (app) then
      return
    end

    for _, name in ipairs { "voiceveil", "voiceveil_silence" } do
      local source = items:lookup {
        type = "SiLinkable",
        Constraint { "node.name", "=", name },
        Constraint { "media.class", "#", "Audio/Source*" },
      }
      if source then
        event:set_data ("target", source)
        return
      end
    end
  end,
}:register ()
