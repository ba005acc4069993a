// What tests tell the fakes to answer. Tests run at the same time, so each names its own requests
// by a marker: a unique value that it gave the app, and that the app passes on.
import { toText } from "../../../contract/lib/fields";
import { leaves } from "../values";

export type Marker = string | number;

interface Script {
  channel: string;
  marker: Marker;
  status: number;
  body?: unknown;
}

/** A test's hold on one call of a service. */
export interface Controls<Input, Output> {
  /** Answers this from now on to requests that contain the marker. */
  reply(marker: Marker, body: Output): void;
  /** Answers an error status, 503 unless given, to those requests. */
  fail(marker: Marker, status?: number): void;
  /** Those received so far, oldest first. */
  requests(marker: Marker): Input[];
}

/** Plain data, so that the tests after a restart can take it over. */
export const scripts: Script[] = [];

const received: { channel: string; input: unknown }[] = [];

/** Notes a valid request, and gives the latest script for it. */
export function receive(channel: string, input: unknown): Script | undefined {
  received.push({ channel, input });
  return scripts.findLast((script) => script.channel === channel && holds(input, script.marker));
}

export function controls<Input, Output>(channel: string, onUse: () => void) {
  const program = (script: Omit<Script, "channel">) => {
    if (script.marker === "") throw new Error("an empty marker would match every test's requests");
    onUse();
    scripts.push({ channel, ...script });
  };
  const hold: Controls<Input, Output> = {
    reply: (marker, body) => program({ marker, status: 200, body }),
    fail: (marker, status = 503) => program({ marker, status }),
    requests(marker) {
      onUse();
      return received
        .filter((entry) => entry.channel === channel && holds(entry.input, marker))
        .map(({ input }) => input as Input);
    },
  };
  return hold;
}

/** The app may have changed the marker's case, or put it inside other text. */
function holds(input: unknown, marker: Marker): boolean {
  const wanted = String(marker).toLowerCase();
  return leaves(input).some((leaf) => toText(leaf).toLowerCase().includes(wanted));
}
