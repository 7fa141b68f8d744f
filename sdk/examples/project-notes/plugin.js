// Tells the model the branch and the project's notes: when a session starts, and at a prompt if either has changed.

import { action, context, pass, readText, state } from "#barbless";

export const handler = action({
  /**
   * @param {import("#barbless").Event} event
   * @param {{ folder: string, file: string, max_characters: number }} settings
   */
  handle(event, { folder, file, max_characters }) {
    const { root, branch } = event.project;
    const notes = readText(`${root}/${folder}/${file}`)?.trim();
    const parts = [];
    if (branch) parts.push(`The current git branch is ${branch}.`);
    if (notes) {
      const cut = notes.length > max_characters ? "\n(The file has more.)" : "";
      parts.push(
        `The project's notes, from ${folder}/${file}:\n${notes.slice(0, max_characters).toWellFormed()}${cut}`,
      );
    }

    // A session starts again after its context was cleared or compacted, and has then forgotten.
    const text = parts.join("\n\n");
    if (!text || (event.name === "prompt" && state.get("told") === text)) return pass();
    state.set("told", text);
    return context(text);
  },
});
