// A barbless action. plugin.json says when it runs and what it may do.

import { action, commands, pass, refuse } from "#barbless";

export const handler = action({
  /**
   * @param {import("#barbless").Event} event
   * @param {{ programs: string[] }} settings The hook's `with`, as plugin.json describes it.
   */
  handle(event, settings) {
    const programs = commands(event).map((command) => command.plain[0]);
    const program = programs.find((program) => settings.programs.includes(program));
    return program ? refuse(`Do not use ${program} here.`) : pass();
  },
});
