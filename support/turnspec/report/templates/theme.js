// Runs before the page is drawn, so that the other theme never flashes.
try {
  document.documentElement.style.colorScheme = localStorage.getItem("turnspec-theme") ?? "";
} catch {
  // A sandboxed page has no storage.
}
