/** The first index in [start, end) that passes a test which, once passed, is passed by every later index; else `end`. */
export function firstIndexWhere(start: number, end: number, passes: (index: number) => boolean): number {
  let low = start;
  let high = end;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
