package effects

import "guardrails/internal/secrets"

// Excerpt is secrets.Excerpt for a part of a call with these effects. It also masks the call's Secrets,
// wherever they stand in the text, as in P=word; mysql -p"$P".
func Excerpt(all []Effect, text string, limit int) string {
	return secrets.ExcerptWithout(Secrets(all), text, limit)
}

// Secrets are the values that a call treats as secret: it hands them to a program as a password, writes them
// to a credential file, keeps them in a secret's variable, or logs in with them.
func Secrets(all []Effect) []string {
	var values []string
	for i := range all {
		switch what := all[i].What.(type) {
		case Run:
			values = append(values, secrets.Given(what.Program, what.Args, what.Input)...)
		case Write:
			values = append(values, secrets.Written(all[i].Path, what.Content+what.Program)...)
		case SetVariable:
			if secrets.IsSecret(what.Name, what.Value) {
				values = append(values, secrets.Among(what.Value)...)
			}
		case Transmit:
			if what.Login {
				values = append(values, secrets.Among(what.Text)...)
			}
		}
	}
	return values
}
