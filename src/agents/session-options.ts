import * as z from 'zod';

const Choice = z.object({ value: z.string(), name: z.string().catch('') });
export type Choice = z.infer<typeof Choice>;

const Select = z.object({
  id: z.string(),
  category: z.string().nullish(),
  currentValue: z.string(),
  options: z.array(z.union([Choice, z.object({ options: z.array(Choice) })])),
});

const Offered = z.object({
  configOptions: z.array(Select.nullable().catch(null)).nullish().catch(null),
  modes: z
    .object({
      currentModeId: z.string(),
      availableModes: z.array(z.object({ id: z.string(), name: z.string().catch('') })),
    })
    .nullish()
    .catch(null),
  models: z
    .object({
      currentModelId: z.string(),
      availableModels: z.array(z.object({ modelId: z.string(), name: z.string().catch('') })),
    })
    .nullish()
    .catch(null),
});

/** Something about a session that can be chosen, however the agent spells it. */
export interface Setting {
  current: string;
  choices: Choice[];
  request(value: string): [method: string, params: object];
}

export type Settings = Partial<Record<'mode' | 'model', Setting>>;

/** Reads the modes and models out of the answer that opened a session. */
export function settingsOf(answer: object): Settings {
  if (!('configOptions' in answer || 'modes' in answer || 'models' in answer)) return {};
  const { configOptions, modes, models } = Offered.parse(answer);
  const option = (category: string): Setting | undefined => {
    const select = configOptions?.find((one) => (one?.category ?? one?.id) === category);
    if (!select) return undefined;
    return {
      current: select.currentValue,
      choices: select.options.flatMap((entry) => ('options' in entry ? entry.options : entry)),
      request: (value) => ['session/set_config_option', { configId: select.id, value }],
    };
  };
  const settings = { mode: option('mode'), model: option('model') };
  if (modes) {
    settings.mode = {
      current: modes.currentModeId,
      choices: modes.availableModes.map(({ id, name }) => ({ value: id, name })),
      request: (modeId) => ['session/set_mode', { modeId }],
    };
  }
  if (models) {
    settings.model ??= {
      current: models.currentModelId,
      choices: models.availableModels.map(({ modelId, name }) => ({ value: modelId, name })),
      request: (modelId) => ['session/set_model', { modelId }],
    };
  }
  return settings;
}
