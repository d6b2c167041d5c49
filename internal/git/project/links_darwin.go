package project

// surelyHasNoLink is never sure, as macOS has no O_PATH.
func surelyHasNoLink(string) bool { return false }
