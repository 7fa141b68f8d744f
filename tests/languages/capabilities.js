import { action, env, readText, refuse, writeText } from "#barbless";

export const handler = action({
  /** @param {import("#barbless").Event} event @param {{ url: string }} settings */
  async handle(event, settings) {
    const response = await fetch(settings.url);
    writeText(`${event.project.root}/out/a`, "é");
    writeText("/data/new/deep/b", "kept");
    console.log("printed");
    return refuse(`${response.status} ${readText("/data/new/deep/b")} ${env("HOME")}`);
  },
});
