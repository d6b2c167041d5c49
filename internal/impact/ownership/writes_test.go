package ownership

import (
	"testing"

	"guardrails/internal/secrets"
)

func TestAPathWithASecretInItsLastPartIsNotStored(t *testing.T) {
	secrets.Remember([]string{"Qz7vKp2mXw9Lr4Tb", "Hj3nVc8s/Yd5Gk1Fa6"})
	for name, want := range map[string]bool{
		"/shop/main.py":               true,
		"/Qz7vKp2mXw9Lr4Tb/main.py":   true,
		"/shop/Qz7vKp2mXw9Lr4Tb.py":   false,
		"/shop/Hj3nVc8s/Yd5Gk1Fa6.py": false,
		"/dev/null":                   false,
		"/shop/\xff.py":               false,
	} {
		if got := isStorable(name); got != want {
			t.Errorf("isStorable(%q) = %v", name, got)
		}
	}
}
