// Package plainlocale keeps Fyne from printing an error at the start of every command under the locale C.UTF-8,
// which it takes for a language called C. Fyne does that while it initialises. Go initialises this package earlier,
// as long as it imports only the basics.
package plainlocale

import (
	"cmp"
	"os"
	"strings"
)

func init() {
	locale := cmp.Or(os.Getenv("LANGUAGE"), os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG"))
	if strings.HasPrefix(locale, "C.") {
		_ = os.Setenv("LANGUAGE", "en")
	}
}
