// Write a barbless action in JavaScript: `export const handler = action({ handle(event, settings) { … } })`.
// Each event gets a fresh instance. `fetch` reaches the granted hosts, and `console.log` goes to the hook log.

import { getEnvironment } from "wasi:cli/environment@0.2.12";
import { getDirectories } from "wasi:filesystem/preopens@0.2.12";

export * as desktop from "barbless:plugin/desktop@0.1.0";
export * as toolOutput from "barbless:plugin/output@0.1.0";
export * as process from "barbless:plugin/process@0.1.0";
export * as secrets from "barbless:plugin/secrets@0.1.0";
export * as state from "barbless:plugin/state@0.1.0";

/** @typedef {import("barbless:plugin/types@0.1.0").Event} Event */
/** @typedef {import("barbless:plugin/types@0.1.0").Verdict} Verdict */
/** @typedef {import("barbless:plugin/shell@0.1.0").Command} Command */
/** @typedef {import("wasi:filesystem/types@0.2.12").Descriptor} Descriptor */

/**
 * The `do` of a hook. What either function throws is what the user sees as the hook's failure.
 * @template Settings The hook's `with`, which the host has checked against the manifest's schema.
 * @typedef {object} Action
 * @property {(event: Event, settings: Settings) => Verdict | Promise<Verdict>} handle Answers one event.
 * @property {(settings: Settings) => void} [check] Throws if the settings are wrong, when the hook is loaded.
 */

/**
 * Makes the component's export, which must be called `handler`.
 * @template Settings
 * @param {Action<Settings>} definition
 */
export function action(definition) {
  return {
    /** @param {string} settings */
    check: (settings) => explained(() => definition.check?.(JSON.parse(settings))),
    /** @param {Event} event @param {string} settings */
    handle: (event, settings) =>
      explained(async () => {
        const verdict = await definition.handle(event, JSON.parse(settings));
        if (!verdict?.decision) throw new Error("handle returned no verdict; end it with `return pass()`");
        return verdict;
      }),
  };
}

/**
 * The bindings take a thrown string for the call's error, and anything else for a crash.
 * @template T
 * @param {() => T | Promise<T>} job
 * @returns {Promise<T>}
 */
async function explained(job) {
  try {
    return await job();
  } catch (error) {
    throw error instanceof Error ? error.message : String(error);
  }
}

/** No opinion. @returns {Verdict} */
export const pass = () => ({ decision: { tag: "pass" } });

/** Run the tool without asking the user. Needs `approve`. @param {string} reason @returns {Verdict} */
export const approve = (reason) => ({ decision: { tag: "approve", val: String(reason) } });

/** Ask the user first. An agent that cannot ask is refused. @param {string} reason @returns {Verdict} */
export const ask = (reason) => ({ decision: { tag: "ask", val: String(reason) } });

/** Stop the agent, and tell it why. @param {string} reason @returns {Verdict} */
export const refuse = (reason) => ({ decision: { tag: "refuse", val: String(reason) } });

/** Run this shell line instead. Needs `rewrite`. @param {string} command @returns {Verdict} */
export const rewrite = (command) => ({ ...pass(), command });

/** Tell the model something. Needs `context`. @param {string} text @returns {Verdict} */
export const context = (text) => ({ ...pass(), context: text });

/** Replace the tool's output. Needs `output`. @param {string} text @returns {Verdict} */
export const output = (text) => ({ ...pass(), output: text });

/** Every command that the event's shell line would run. @param {Event} event @returns {Command[]} */
export const commands = (event) => event.tool?.script?.commands ?? [];

/** An environment variable. Needs its name in `env`. @param {string} name @returns {string | undefined} */
export const env = (name) => getEnvironment().find(([key]) => key === name)?.[1];

/** WASI's name for what went wrong. @param {unknown} error */
const errorCode = (error) => /** @type {{ payload?: string } | undefined} */ (error)?.payload;

/** @type {[Descriptor, string][] | undefined} */
let folders;

/**
 * Has `create` make a path, and makes the folders above it if they are missing.
 * @template T
 * @param {Descriptor} root
 * @param {string} path
 * @param {() => T} create
 * @returns {T}
 */
function withFolders(root, path, create) {
  try {
    return create();
  } catch (error) {
    if (errorCode(error) !== "no-entry" || !path.includes("/")) throw error;
    const folder = path.slice(0, path.lastIndexOf("/"));
    withFolders(root, folder, () => root.createDirectoryAt(folder));
    return create();
  }
}

/**
 * Opens an absolute path from the nearest granted folder, for the time of `job`.
 * @template T
 * @param {string} path
 * @param {boolean} write
 * @param {(file: Descriptor) => T} job
 * @returns {T}
 */
function withFile(path, write, job) {
  folders ??= getDirectories().sort(([, one], [, other]) => other.length - one.length);
  const found = folders.find(([, name]) => path.startsWith(name === "/" ? name : `${name}/`));
  if (!found) throw new Error(`${path} is not absolute; begin it with event.project.root`);
  const inside = path.slice(found[1].length).replace(/^\/+/, "");
  let file;
  try {
    const flags = { create: write, truncate: write };
    const open = () => found[0].openAt({ symlinkFollow: true }, inside, flags, { read: !write, write });
    file = write ? withFolders(found[0], inside, open) : open();
    return job(file);
  } catch (error) {
    throw new Error(`${path}: ${errorCode(error) ?? error}`, { cause: error });
  } finally {
    file?.[Symbol.dispose]();
  }
}

/**
 * A file's text, or nothing if there is no such file. Needs its folder in `read`.
 * @param {string} path
 * @returns {string | undefined}
 */
export function readText(path) {
  try {
    return withFile(path, false, (file) => {
      const decoder = new TextDecoder();
      for (let text = "", offset = 0; ; ) {
        const [bytes, ended] = file.read(1n << 16n, BigInt(offset));
        text += decoder.decode(bytes, { stream: !ended });
        offset += bytes.length;
        if (ended) return text;
      }
    });
  } catch (error) {
    if (error instanceof Error && errorCode(error.cause) === "no-entry") return undefined;
    throw error;
  }
}

/**
 * Creates or replaces a file, and any folders above it. Needs its folder in `write`, or `data` for a path under `/data`.
 * @param {string} path
 * @param {string} text
 */
export function writeText(path, text) {
  const bytes = new TextEncoder().encode(text);
  withFile(path, true, (file) => {
    for (let offset = 0; offset < bytes.length; ) offset += Number(file.write(bytes.subarray(offset), BigInt(offset)));
  });
}
