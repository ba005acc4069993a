import type { LucideIcon } from "lucide-react";

export interface AppConfig {
  title: string;
  summary: string;
  icon: LucideIcon;
  /** Where someone lands after signing in. */
  home: string;
  /** Absent from an app that has no accounts. */
  signIn?: string;
  /** The navigation. A guarded page is listed only to someone who is signed in. */
  pages: { title: string; href: string; icon: LucideIcon; guarded: boolean }[];
}
