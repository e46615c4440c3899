-- Written by `omc wezterm-config`. It is yours to change.
local wezterm = require 'wezterm'
local act = wezterm.action
local config = wezterm.config_builder()

-- Agents print a lot.
config.scrollback_lines = 50000
config.font = wezterm.font 'JetBrains Mono' -- which WezTerm brings with it
config.color_scheme = 'Dracula'
config.front_end = 'WebGpu' -- if no window opens, try 'OpenGL'

local here = { domain = 'CurrentPaneDomain' }
config.keys = {
  -- A new line in an agent's prompt.
  { key = 'Enter', mods = 'SHIFT', action = act.SendString '\x1b\r' },
  { key = 'X', mods = 'CTRL|SHIFT', action = act.ActivateCopyMode },
  { key = 'Space', mods = 'CTRL|SHIFT', action = act.QuickSelect },
  { key = 'F', mods = 'CTRL|SHIFT', action = act.Search { Regex = '' } },
  { key = '|', mods = 'CTRL|SHIFT', action = act.SplitHorizontal(here) },
  { key = '_', mods = 'CTRL|SHIFT', action = act.SplitVertical(here) },
}

return config
