package secrets

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatAPromptCallsAPassword(t *testing.T) {
	for _, prompt := range []string{
		"To try it, sign in with password X", "Sign in with password X.", "sign in with the password X and look at the page", "pw: X",
		"The password for the admin account is X, I think", "Use X as the password for now", "user bob, password 'X', then look", "my password's X",
		"log in as bob and password X", "I changed the DB password to X, so update it", "Password - `X`", "the password is\r\nX\r\nThanks",
		"username: bob\npassword: X", "the password is “X” here",
	} {
		for _, value := range []string{"marzipan", "Kiwi", "hunter7", "4711"} {
			if got := namedPasswords(strings.ReplaceAll(prompt, "X", value)); !slices.Equal(got, []string{value}) {
				t.Errorf("%q with %q: got %q", prompt, value, got)
			}
		}
	}
	for _, prompt := range []string{
		"Add login with password reset", "Validate the email and password format.", "The password is stored in plain text", "the password is wrong",
		"use password strength meter", "password: string;", "password: req.body.password,", "password = input()", "sign in with password admin",
		"the password is visible.", "use the password from the vault", "with password $DB_PASSWORD", "use that as the password",
	} {
		if got := namedPasswords(prompt); got != nil {
			t.Errorf("%q: got %q", prompt, got)
		}
	}
}

func TestAPlainPasswordIsMaskedWhereverItIsRepeated(t *testing.T) {
	RememberSaid("Fix the redirect. To try it, sign in with password quince")
	for _, text := range []string{"./login bob quince", "I signed in with quince, and it works.", "tool -xquince", "open /?q=a%3Dquince", `printf 'a\nquince'`} {
		if masked := Mask(text); strings.Contains(masked, "quince") {
			t.Errorf("got %q", masked)
		}
	}
	if text := "cat quinceanera.md"; Mask(text) != text {
		t.Errorf("got %q", Mask(text))
	}
}
