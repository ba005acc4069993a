/** Saves text or bytes as a file. */
export function download(content: string | Uint8Array, filename: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content.slice()]));
  link.download = filename;
  link.click();
  URL.revokeObjectURL(link.href);
}
