const SAFE_VARIABLE =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|LANG|LANGUAGE|LC_\w+|TMPDIR|TEMP|TMP|XDG_\w+_(HOME|DIRS?)|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|(LOCAL)?APPDATA)$/i;

const SECRET_VARIABLE = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH/i;

export type Environment = Record<string, string | undefined>;

/** The small part of the node's environment that any program may see, and the variables in `also`. */
export function minimalEnvironment(also: readonly string[] = []): Environment {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => SAFE_VARIABLE.test(name) || also.includes(name)),
  );
}

/** A function that hides `secrets`, and the values of the secret-looking variables of `env`, in a text. */
export function redactor(env: Environment, secrets: readonly string[] = []): (text: string) => string {
  const named = Object.entries(env).flatMap(([name, value]) => (value && SECRET_VARIABLE.test(name) ? value : []));
  const values = [...named, ...secrets].filter((value) => value.length >= 6);
  return (text) => values.reduce((rest, value) => rest.replaceAll(value, '[hidden]'), text);
}
