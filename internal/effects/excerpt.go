package effects

import "guardrails/internal/secrets"

// Excerpt is secrets.Excerpt for a part of a call with these effects. It also masks the passwords that the call's
// programs are given, wherever they stand in the text, as in P=word; mysql -p"$P".
func Excerpt(all []Effect, text string, limit int) string {
	var given []string
	for i := range all {
		if run, ok := all[i].What.(Run); ok {
			given = append(given, secrets.PasswordsGiven(run.Program, run.Args, run.Input)...)
		}
	}
	return secrets.ExcerptWithout(given, text, limit)
}
