/** @file The editor's test: runs the draft now, on a sample event. */

/** @import { Change, Json, Reference, Target, Tried } from "./types.js" */
import { ask } from "./api.js";
import { outcome, runBadge } from "./describe.js";
import { fill, h, redrawing } from "./dom.js";
import { labelled, select } from "./field.js";
import { duration, folderName } from "./format.js";
import { badge, button, facts, messageOf, note } from "./widgets.js";

const TOOL_EVENT = /^(tool\.|git\.before|permission)/;
const ABOUT = "The sample command is never run. The hook's action is, so a banner shows and a webhook posts.";

/**
 * @param {Reference} reference
 * @param {string[]} projects
 * @param {() => {target: Target, change: Change}} draft
 */
export function trialPanel(reference, projects, draft) {
  const agents = Object.keys(reference.events[0]?.agents ?? {});
  const picked = { agent: agents[0] ?? "", event: "", folder: projects[0] ?? "" };
  const [command, file, text] = [h("input", "mono"), h("input", "mono"), h("input")];
  const [inputs, result] = [h("div", "stack"), h("div", { class: "stack", role: "status" })];

  /**
   * @param {string} label
   * @param {keyof typeof picked} key
   * @param {string[]} values
   */
  function picker(label, key, values) {
    /** @type {[string, string][]} */
    const options = values.map((value) => [value, folderName(value)]);
    const control = select(options, picked[key], (value) => {
      picked[key] = value;
    });
    return values.length > 1 && labelled(label, control);
  }

  const drawInputs = redrawing(inputs, (/** @type {string[]} */ events) => {
    if (!events.includes(picked.event)) picked.event = events[0] ?? "";
    const pickers = [
      picker("Agent", "agent", agents),
      picker("Event", "event", events),
      picker("In", "folder", projects),
    ];
    return [
      h("div", "grid tight", pickers),
      events.some((event) => TOOL_EVENT.test(event)) && [labelled("Command", command), labelled("Or a file", file)],
      events.some((event) => !TOOL_EVENT.test(event)) && labelled("Prompt, answer or notice", text),
    ];
  });

  async function run() {
    const sample = {
      agent: picked.agent,
      event: picked.event || null,
      command: command.value || (file.value ? null : command.placeholder || null),
      text: text.value || null,
      paths: file.value ? [file.value] : [],
    };
    try {
      const { target, change } = draft();
      const folder = target.scope === "project" ? target.of : picked.folder || null;
      fill(result, ...report(await ask("try", { target, change, sample, folder })));
    } catch (error) {
      fill(result, note("bad", messageOf(error)));
    }
  }

  const top = h("div", "row", h("h2", "grow short", "Test"), button("Run test", run));
  return {
    element: h("section", "card padded stack", top, h("p", "soft small", ABOUT), inputs, result),
    /**
     * Offers the inputs that suit a hook.
     * @param {string[]} events
     * @param {Json} hook
     */
    suit(events, hook) {
      drawInputs(events.map(String));
      command.placeholder = [hook.when?.runs].flat()[0] ?? (events.includes("git.before") ? "git push" : "echo hello");
    },
  };
}

/** @param {Tried} tried */
function report({ agent, decision, hooks, remarks }) {
  const steps = hooks.map((step) => {
    if (step.outcome === "skipped") {
      const because = step.because.includes(" ") ? step.because : [h("code", "", step.because), " does not hold"];
      return h("p", "", badge("plain", "did not run"), " because ", because, ".");
    }
    const told = decision === step.decision ? "" : `; ${agent} is told: ${decision}`;
    const top = h("p", "", runBadge(step), ` It ran in ${duration(step.microseconds)}${told}.`);
    return [top, facts(outcome(step))];
  });
  return [steps, remarks.map((remark) => note("plain", remark))];
}
