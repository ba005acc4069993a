import { type DragEvent, useRef } from "react";

/**
 * Props to spread on what is dragged and on where it may land. Targets may nest: the innermost wins.
 * Dragging needs a mouse, so offer the same move in a menu or a select too.
 */
export function useDragDrop<Item, Target>(onDrop: (item: Item, target: Target) => void) {
  const dragged = useRef<{ item: Item }>(null);
  return {
    drag: (item: Item) => ({
      draggable: true,
      onDragStart(event: DragEvent) {
        event.stopPropagation();
        // Safari starts no drag without data.
        event.dataTransfer.setData("application/x-item", "item");
        event.dataTransfer.effectAllowed = "move";
        dragged.current = { item };
      },
      onDragEnd() {
        dragged.current = null;
      },
    }),
    drop: (target: Target) => ({
      onDragOver(event: DragEvent) {
        if (dragged.current) claim(event, true);
      },
      onDragLeave: (event: DragEvent) => claim(event, false),
      onDrop(event: DragEvent) {
        claim(event, false);
        if (dragged.current) onDrop(dragged.current.item, target);
        dragged.current = null;
      },
    }),
  };
}

function claim(event: DragEvent, highlight: boolean) {
  event.preventDefault();
  event.stopPropagation();
  event.currentTarget.toggleAttribute("data-drop-target", highlight);
}
