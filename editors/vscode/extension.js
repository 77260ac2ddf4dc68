const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("channelray").get("command");
  client = new LanguageClient("channelray", { command, args: ["lsp"] }, {
    documentSelector: [{ language: "vsl" }],
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.vsl") },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
