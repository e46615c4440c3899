// Keeps a turn's file tools in its worktree. OpenCode judges a file by its name, so they would follow a link out of it.
// An author's shell and a reader's tools are opened only here, so that they stay closed if this is not loaded.
import fs from "node:fs"
import path from "node:path"

const PATCHED_FILE = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$/gm
const EDITING_TOOLS = ["write", "edit", "multiedit", "apply_patch"]

/** The path with every link in it resolved, also where its end does not exist. */
function resolved(file) {
  if (fs.existsSync(file)) return fs.realpathSync(file)
  if (fs.lstatSync(file, { throwIfNoEntry: false })) throw new Error(`${file} is a link that leads nowhere.`)
  return path.join(resolved(path.dirname(file)), path.basename(file))
}

function isWithin(file, folder) {
  return `${file}/`.startsWith(`${folder}/`)
}

function filesOf(args) {
  const patched = [...String(args.patchText ?? "").matchAll(PATCHED_FILE)].map((found) => found[1].trim())
  return [args.filePath, args.path, ...patched].filter((name) => typeof name === "string")
}

export const OmcTurn = async ({ directory }) => {
  if (!process.env.OMC_OPENCODE_TURN) return {}
  const { agent, permission, worktree } = JSON.parse(process.env.OMC_OPENCODE_TURN)
  delete process.env.npm_config_fetch_retries // which was only for OpenCode's own start
  const root = fs.realpathSync(worktree)
  return {
    config: async (config) => {
      config.agent[agent].permission = permission
    },
    "tool.execute.before": async ({ tool }, { args }) => {
      for (const name of filesOf(args ?? {})) {
        if (name.split("/").includes("..")) throw new Error(`Give the path without "..": ${name}`)
        const given = path.resolve(directory, name)
        const file = isWithin(given, worktree) ? path.join(root, path.relative(worktree, given)) : given
        if (isWithin(file, root) && resolved(file) !== file) {
          throw new Error(`${name} leads through a link. Its real path is ${resolved(file)}.`)
        }
        if (EDITING_TOOLS.includes(tool) && !isWithin(file, root)) throw new Error(`${name} is outside the worktree.`)
      }
    },
  }
}
