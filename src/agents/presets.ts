import type { Preset, PresetName } from './preset.ts';
import { claude } from './presets/claude.ts';
import { codex } from './presets/codex.ts';
import { gemini } from './presets/gemini.ts';
import { opencode } from './presets/opencode.ts';

export { AGENT_SETTINGS, obeyedSettings } from './presets/workspace-settings.ts';

export const presets: Record<PresetName, Preset> = { claude, codex, gemini, opencode };
