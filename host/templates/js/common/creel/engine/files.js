// The granted directories, over wasi:filesystem. A failure's `payload` is WASI's word for it.
import { checkDir } from "creel:plugin/grants@VERSION";
import { getDirectories } from "wasi:filesystem/preopens@0.2.0";

import { drop } from "./loop.js";
import { Blob } from "./messages.js";

/** @import { Descriptor, OpenFlags } from "wasi:filesystem/types@0.2.0" */

/** @typedef {(path: string, how?: OpenFlags) => Descriptor} Open */

/**
 * @param {boolean} writing
 * @param {(tools: { root: Descriptor, open: Open, held: object[] }, path: string, content: Uint8Array) => unknown} act
 * @returns {(name: string, path: string, content: Uint8Array) => unknown}
 */
const within = (writing, act) => (name, path, content) => {
  checkDir(name, writing);
  const roots = getDirectories();
  /** @type {object[]} */
  const held = roots.map(([root]) => root);
  try {
    const root = roots.find(([, at]) => at === `/${name}`)?.[0];
    if (!root) throw Object.assign(new Error("The directory is gone."), { payload: "no-entry" });
    /** @type {Open} */
    function open(path, how = {}) {
      const file = /** @type {Descriptor} */ (root).openAt({ symlinkFollow: true }, path, how, { read: !writing, write: writing });
      held.unshift(file);
      return file;
    }
    return act({ root, open, held }, path, content);
  } finally {
    drop(...held);
  }
};

export const files = {
  read: within(false, ({ open }, path) => {
    const file = open(path);
    const chunks = [];
    for (let offset = 0; ; ) {
      const [chunk, isEnd] = file.read(1n << 20n, BigInt(offset));
      chunks.push(chunk);
      offset += chunk.length;
      if (isEnd) return new Blob(chunks).content;
    }
  }),

  list: within(false, ({ open, held }, path) => {
    const listing = open(path, { directory: true }).readDirectory();
    const entries = [];
    held.unshift(listing);
    for (let entry; (entry = listing.readDirectoryEntry()); ) {
      entries.push({ name: entry.name, isDirectory: entry.type === "directory" });
    }
    return entries;
  }),

  write: within(true, ({ open }, path, content) => {
    const file = open(path, { create: true, truncate: true });
    for (let offset = 0; offset < content.length; ) offset += Number(file.write(content.slice(offset), BigInt(offset)));
  }),

  createDirectory: within(true, ({ root }, path) => root.createDirectoryAt(path)),
  remove: within(true, ({ root }, path) => root.unlinkFileAt(path)),
};
