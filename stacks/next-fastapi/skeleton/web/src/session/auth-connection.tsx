"use client";

import { useEffect } from "react";
import { type AuthSettings, connect } from "./source";

export function AuthConnection({ projectUrl, publishableKey }: AuthSettings) {
  useEffect(() => connect({ projectUrl, publishableKey }), [projectUrl, publishableKey]);
  return null;
}
