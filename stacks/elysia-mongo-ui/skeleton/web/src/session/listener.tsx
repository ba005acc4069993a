"use client";

import { useEffect } from "react";
import { announceSession } from "./source";

/** Finds the session, and follows it as other tabs sign in and out. */
export function SessionListener() {
  useEffect(() => {
    announceSession();
    addEventListener("storage", announceSession);
    return () => removeEventListener("storage", announceSession);
  }, []);
  return null;
}
