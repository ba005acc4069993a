import { useSearchParams } from "next/navigation";
import { useState } from "react";

/** State that is mirrored in the address, so that it survives a reload and can be shared. */
export function useSearchParam(name: string, fallback = ""): [string, (value: string) => void] {
  const inAddress = useSearchParams().get(name) ?? fallback;
  // The router catches up a moment later, which is too slow for a text box.
  const [value, setValue] = useState(inAddress);
  const [seen, setSeen] = useState(inAddress);
  if (seen !== inAddress) {
    setSeen(inAddress);
    setValue(new URLSearchParams(location.search).get(name) ?? fallback);
  }
  function set(next: string) {
    setValue(next);
    const url = new URL(location.href);
    if (next === fallback) url.searchParams.delete(name);
    else url.searchParams.set(name, next);
    history.replaceState(null, "", url);
  }
  return [value, set];
}
