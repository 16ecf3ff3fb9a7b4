type Write = (fields: object, message: string) => void;

/** The part of pino's logger that the lower layers use. */
export interface Log {
  info: Write;
  warn: Write;
  error: Write;
}
