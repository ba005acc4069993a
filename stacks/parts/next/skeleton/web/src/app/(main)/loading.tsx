"use client";

export { LoadingState as default } from "@/components/states";
