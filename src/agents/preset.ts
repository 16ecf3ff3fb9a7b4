/** What the node must know about one well-known agent to host it safely. */
export interface Preset {
  /** The company behind the agent, so that a debate can mix vendors. */
  vendor: string;
  command: [string, ...string[]];
  /** The npm package that provides `command`, at the version that the tests ran. */
  package: string;
  /** What to run on the agent's machine to log in. */
  login: string;
  /** Variables of the node's environment that this agent needs, such as its own API key. */
  inherits: string[];
  /** The mode in which the agent asks before it acts. Set after every new, load and resume. */
  askingMode?: string;
  /** The modes that a caller may choose: each one still asks. */
  modes: string[];
}
