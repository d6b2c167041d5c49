package secrets

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func maskOutput(text string) string { return Replace(text, new(Set).FindAll(text)) }

func TestARandomValueUnderATellingNameIsMasked(t *testing.T) {
	notations := []string{
		`"Env": ["PORT=3000", "DB_PASSWORD=VALUE", "A=b"]`, "webhook_secret: VALUE", `{"clientSecret":"VALUE","id":1}`, "export STRIPE_KEY='VALUE'",
		`{\"refresh_token\": \"VALUE\"}`, `headers={'Authorization': 'Bearer VALUE'}`, "> X-Api-Key: VALUE\r", "Authorization: Basic VALUE",
		`[(b'x-auth-token', b'VALUE')]`, "Config(host='db', password='VALUE', port=1)", "{User:app Password:VALUE Port:1}", `:api_key => "VALUE"`,
		"- name: DB_PASSWORD\n  value: VALUE", "{\n  \"Name\": \"API_TOKEN\",\n  \"Value\": \"VALUE\"\n}", "<password>VALUE</password>",
		"GET /v1?access_token=VALUE&page=2", "Server=db;Pwd=VALUE;Port=1", "app --api-key VALUE --fast", "SECRET_KEY_BASE    VALUE",
		"| JWT_SECRET | VALUE |", "│ api_token │ VALUE │", "Your API key is VALUE.", "Set-Cookie: sid=VALUE; Path=/", "Cookie: a=b; s=VALUE",
		"\x1b[34m\"token\"\x1b[0m: \x1b[32m\"VALUE\"\x1b[0m", `API_KEY: str = "VALUE"`, "spring.datasource.password=VALUE", `os.environ["PGPASSWORD"] = "VALUE"`,
		`map[Authorization:[Bearer VALUE]]`, `"log":"a\nPASSWORD=VALUE\nb"`, "const apiKey =\n  'VALUE'", `password=SecretStr('VALUE')`, "[db_pass] => VALUE",
		"root 12 mysqldump -uroot -pVALUE shop", "+ curl -su admin:VALUE https://a.test", "NAME   API KEY   AGE\nci     VALUE   2d\n",
		" id | token\n----+------\n  1 | none\n  2 | VALUE\n(2 rows)", "user,password\r\nann,VALUE\r\n", " secret\n--------\n VALUE\n",
		"client-key-data: VALUE", `"db_password": {"sensitive": true, "type": "string", "value": "VALUE"}`,
	}
	values := []string{
		noise[:14], noise, "9f86d081884c" + "7d659a2feaa0c55ad015", "7c9e6679-7425-40de" + "-944b-e07fc1f90ae7", noise[:9] + "/+" + noise[20:] + "==",
		"x7!Kp#2vQ$9m", "live_" + noise[:20],
	}
	for _, notation := range notations {
		for _, value := range values {
			before, after, _ := strings.Cut(notation, "VALUE")
			masked := maskOutput(before + value + after)
			kind, _ := strings.CutPrefix(strings.TrimSuffix(masked, "]"+after), before+MarkerPrefix)
			if strings.ContainsFunc(kind, isNotInName) || maskOutput(masked) != masked {
				t.Errorf("%q became %q", before+value+after, masked)
			}
		}
	}
}

func TestAVaguerNameNeedsAValueThatIsNoHash(t *testing.T) {
	for _, notation := range []string{
		`{"key": "VALUE"}`, "DB_PASSWORD_READONLY=VALUE", "API_KEY_STRIPE=VALUE", "URL=postgres://app:VALUE@db:5432/app",
		"a/b/c/.env.local:3:BILLING=VALUE",
	} {
		if masked := maskOutput(strings.Replace(notation, "VALUE", noise, 1)); strings.Contains(masked, noise[:8]) {
			t.Errorf("%q became %q", notation, masked)
		}
	}
}

func BenchmarkMaskOneMegabyteOfNames(b *testing.B) {
	for _, unit := range []string{"key=", "cookie:", "token: abc ", ".env", "key  a\n", "curl -u a ", "const token = await getToken(user.password)\n"} {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				maskOutput(text)
			}
		})
	}
}

func TestCodeAndHashesAreLeftAlone(t *testing.T) {
	hash := "9fceb02d0ae598e95dc970b74767f19372d61af8"
	for _, text := range []string{
		`JWT_SECRET = load_secret_from_vault("jwt_signing_secret")`, "api_key=settings.PAYMENTS_API_KEY_V2, password=password",
		"refresh_token: RefreshTokenCredentials", `PASSWORD = "current_password_confirmation"`, "privateKey: secp256k1PrivateKey,",
		"signingKey = x25519PrivKey", "token := ctx.jwtCfg.pwdStr", "secret: base64UrlEncodedSha256Hmac", "token:e.t[0x1f3a](a,B7,c)",
		`Authorization: Bearer ${accessToken}`, "password: process.env.DB_PWD_V2", "auth: OAuth2PasswordBearer", "token: Uint8ArrayConstructor",
		`token = "abc123def456ghi789"`, "API_KEY=" + strings.Repeat("0a", 16), "token: 2026-03-01T09:00:00Z", "secretKey: AWS4-HMAC-SHA256",
		"password: $2b$12$" + noise, "password_hash: " + hash, "token_sha256=" + hash, "cache-key: " + hash, `"key": "` + hash + `"`,
		"Revert the token " + hash, `"integrity": "sha512-` + noise + `"`, "secret: sha256:" + hash, "nextPageToken: " + noise,
		"public_key: " + noise, "NEXT_PUBLIC_API_KEY=" + noise, "GPG_KEY=" + strings.ToUpper(hash), "api_key_id: " + noise, "author: " + noise,
		"PWD=/tmp/tmp.Xa9fK2Lq7w", "password:\n" + noise, "token, " + noise, `"js-tokens": "npm:js-tokens@9.0.1"`, "auth.go:12:" + hash,
		"github.com/a/auth v0.0.0-20240101120000-9fceb02d0ae5 h1:" + noise, "src/token " + hash, "token_url: https://a.test/" + noise,
		"NAME  KEY\nci  " + hash, "id,token\n" + noise + ",none", "mysql -p shop",
		"key: Ed25519PrivateKey|Ed25519PublicKey|Ed448PrivateKey|Ed448PublicKey",
		"  unwrapKey,\n  deriveIpnsName,\n  hexToBytes,\n", "\tCm2Token  uint32\n\tCm2ModCartptr  uint32\n", "curl -u app:$API_TOKEN_V2 https://a.test",
		`"@aws-sdk/credentials": "3.600.0-rc.1+b7f3"`, `["token", "x509v3Ext"]`, "private_key: ed25519.Ed25519PrivateKey", "SIOCGLIFTOKEN = -0x3f879678",
	} {
		if masked := maskOutput(text); masked != text {
			t.Errorf("%q became %q", text, masked)
		}
	}
}

func TestNearlyEveryRandomValueIsRecognised(t *testing.T) {
	const lower, digits, tries = "abcdefghijklmnopqrstuvwxyz", "0123456789", 2000
	base62 := lower + strings.ToUpper(lower) + digits
	random := rand.New(rand.NewPCG(1, 2))
	for _, kind := range []struct {
		alphabet          string
		length, maxMissed int
	}{
		{base62, 12, 120}, {base62, 16, 50}, {base62, 32, 4}, {base62 + "-_", 43, 2}, {base62 + "+/", 44, 2}, {base62 + passwordSymbols, 20, 70},
		{digits + "abcdef", 32, 2}, {lower + digits, 32, 20},
	} {
		missed := 0
		for range tries {
			value := make([]byte, kind.length)
			for i := range value {
				value[i] = kind.alphabet[random.IntN(len(kind.alphabet))]
			}
			if strings.Contains(maskOutput("PASSWORD="+string(value)), string(value)) {
				missed++
			}
		}
		if missed > kind.maxMissed {
			t.Errorf("%d of %d values of %d from %s were missed", missed, tries, kind.length, kind.alphabet)
		}
	}
}

func TestASecretThatQuotesDivideIsMaskedInRecords(t *testing.T) {
	Remember([]string{noise[3:27]})
	for _, value := range []string{noise[3:27], "ghp_" + (noise + noise)[5:41]} {
		command := `run a'b' '` + value[:9] + `'"` + value[9:18] + `"` + value[18:] + ` c'd'`
		if masked := Mask(command); !strings.HasPrefix(masked, "run a'b' '"+MarkerPrefix) || !strings.HasSuffix(masked, "] c'd'") {
			t.Errorf("%q became %q", command, masked)
		}
	}
}

func TestRecordsKeepCodeThatSetsNoValue(t *testing.T) {
	const code = "def pay(token: str, idempotency_key=None):"
	if masked := Mask(code); masked != code {
		t.Errorf("%q became %q", code, masked)
	}
}

func TestAPlainWordIsMaskedWhereAPromptCallsItThePassword(t *testing.T) {
	if excerpt := Excerpt("sign in with password correcthorse please", 100); strings.Contains(excerpt, "horse") {
		t.Errorf("the excerpt is %q", excerpt)
	}
}
