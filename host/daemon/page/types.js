/** @file The shapes of what the daemon sends. Only the type checker reads this file. */

/** @typedef {Record<string, any>} Json An object whose keys a user or a plugin chose. */
/** @typedef {"good" | "warn" | "bad" | "info" | "plain"} Tone */
/** @typedef {{scope: "owner" | "project" | "session", of?: string}} Target */
/**
 * @typedef {{change: "add", hook: Json}
 *   | {change: "edit", id: string, seen?: string, fields: Json}
 *   | {change: "remove", id: string, seen?: string}} Change
 */
/** @typedef {{id: string, file: string | null, diff: string, may: string[], waits: boolean, digest: string}} Edited */
/** @typedef {{edited?: Edited, problem?: string, path?: string[]}} Preview */
/** @typedef {Preview & {proposal: {id: string, time: string} & Target & {change: Change}, before?: Json | null}} Proposed */

/**
 * @typedef {object} Listed
 * @property {string} id
 * @property {Target["scope"] | "built-in"} scope
 * @property {string} [of]
 * @property {string[]} event
 * @property {string} do
 * @property {boolean} enabled
 * @property {string} [barred]
 * @property {string[]} may
 * @property {string} version
 * @property {Json} [when]
 * @property {Json} [with]
 * @property {Json} [limit]
 */

/**
 * @typedef {object} Overview
 * @property {Listed[]} hooks
 * @property {{project: string, digest: string | null}[]} waiting
 * @property {string[]} proposals
 * @property {string[]} notices
 * @property {Record<string, string>} about What each action does.
 * @property {string[]} projects The one in which the page was last opened comes first.
 * @property {string} user_home
 */

/**
 * @typedef {object} Review
 * @property {string} project
 * @property {string} digest
 * @property {Listed[]} hooks
 * @property {Record<string, string>} components
 * @property {string | null} diff
 * @property {string[]} problems
 * @property {string[]} remarks
 */

/**
 * @typedef {object} Reference
 * @property {Record<string, {description: string, events: string[], with: Json}>} actions
 * @property {{event: string, about: string, agents: Record<string, string[] | null>}[]} events
 * @property {{name: string, about: string, hook: Json}[]} templates
 * @property {Json} schema
 */

/**
 * @typedef {object} Run
 * @property {string} time
 * @property {string} hook
 * @property {Listed["scope"]} scope
 * @property {string} action
 * @property {string} event
 * @property {string} agent
 * @property {string} session
 * @property {string} about
 * @property {string} decision
 * @property {string} reason
 * @property {string | null} command
 * @property {string | null} context
 * @property {string} printed
 * @property {number} microseconds
 */

/**
 * @typedef {object} Tried
 * @property {string} agent
 * @property {string} decision
 * @property {string} reason
 * @property {(Run & {outcome: "ran"} | {outcome: "skipped", because: string})[]} hooks
 * @property {string[]} remarks
 */

/** @typedef {{state: "working" | "waiting" | "completed" | "unknown", needs_permission: boolean}} Status */
/** @typedef {Record<"input" | "output" | "cache_read" | "cache_write" | "total", number>} Tokens */
/** @typedef {Status & {id: string, parent: string | null, depth: number, kind: string | null, tokens: Tokens}} Subagent */
/**
 * @typedef {Status & Record<"id" | "agent" | "first_received_at" | "last_received_at", string> &
 *   Record<"project" | "folder" | "branch", string | null> & {events: number, tokens: Tokens | null}} Session
 */
/** @typedef {Session & {tree: Subagent[]}} Detail */
/**
 * @typedef {{id: number, received_at: string, event: string, microseconds: number | null, trimmed_bytes: number} &
 *   Record<"subagent" | "tool" | "decision", string | null>} Entry
 */
/**
 * @typedef {{day: string} &
 *   Record<"tool_calls" | "approved" | "asked" | "refused" | "trimmed_bytes" | "hook_microseconds", number>} Day
 */

/**
 * @typedef {Record<"id" | "time" | "pairing", string> & Record<"position" | "segment", number> &
 *   Record<"prompt_commitment" | "answer_commitment", string | null>} Receipt
 */
/**
 * @typedef {Record<"key" | "key_place" | "notice", string | null> &
 *   {count: number, switches: {name: string, about: string, on: boolean}[]}} Custody
 */
/** @typedef {{level: "ok" | "note" | "warning" | "problem", area: string, message: string, remedy: string | null}} Finding */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {(overview: Overview) => void | Promise<void>} [refresh] Called at once, and then every second or so.
 */

/**
 * @typedef {object} Answers What each request is answered with.
 * @property {Overview} overview
 * @property {Preview} preview
 * @property {Edited} change
 * @property {Json} written
 * @property {Reference} reference
 * @property {Tried} try
 * @property {Proposed} proposal
 * @property {Edited} allow_proposal
 * @property {null} reject_proposal
 * @property {Review} review
 * @property {null} allow_project
 * @property {{runs: Run[], count: number}} log
 * @property {{part: string, reason: string, entry: string | null}[]} explain
 * @property {{today: string, days: Day[]}} days
 * @property {Session[]} sessions
 * @property {Detail | null} session
 * @property {Entry[]} timeline
 * @property {Receipt[]} receipts
 * @property {Custody} custody
 * @property {{sound: number, problem: string | null, caveat: string | null}} verify
 * @property {null} capture
 * @property {Finding[]} doctor
 */

export {};
