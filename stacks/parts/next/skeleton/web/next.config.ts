import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import type { NextConfig } from "next";

const root = import.meta.dirname;
// Turbopack follows a linked node_modules only into a folder that it has been told of.
const installedIn = dirname(realpathSync(`${root}/node_modules`));

const config: NextConfig = {
  agentRules: false,
  poweredByHeader: false,
  // The Dockerfile asks for a server that carries only the packages it uses.
  output: process.env.STANDALONE ? "standalone" : undefined,
  // `bun run check` does it, once.
  typescript: { ignoreBuildErrors: true },
  images: { unoptimized: true },
  turbopack: { root, rules: { "globals.css": { loaders: ["@tailwindcss/turbopack"] } } },
  experimental: {
    agentUpgrade: false,
    // Pages run in the browser, so mapping or minifying the server would only slow the build.
    serverMinification: false,
    turbopackSourceMaps: process.env.NODE_ENV !== "production",
    // Writing the cache is a fifth of a build, and wasted in a folder that is thrown away.
    turbopackFileSystemCacheForBuild: !process.env.NO_BUILD_CACHE,
    turbopackAdditionalRoots: installedIn === root ? {} : { packages: { path: installedIn } },
  },
  headers: async () => [
    {
      source: "/:path*",
      headers: [
        { key: "Referrer-Policy", value: "strict-origin-when-cross-origin" },
        { key: "X-Content-Type-Options", value: "nosniff" },
        { key: "X-Frame-Options", value: "DENY" },
      ],
    },
  ],
};

export default config;
