package config

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/sethvargo/go-envconfig"

	"guardrails/detectors"
	"guardrails/detectors/all"
	"guardrails/internal/agent/agents"
)

// Variable is what a field's tags declare. Settings lists the tags.
type Variable struct {
	Name, Default string
	// Min and Max bound a number. Max is zero for other values.
	Min, Max float64

	onlyIn, sentTo, repository string
	field                      reflect.StructField
	// owner is the struct that has the field: Settings, or an adapter's.
	owner reflect.Type
}

// declared has the variables in the order that `guardrailsctl config` shows.
var declared = declaredIn(reflect.TypeFor[Settings]())

// Declared returns the variable with a name from package envvar.
func Declared(name string) Variable { return declared[indexOf(name)] }

func indexOf(name string) int {
	return slices.IndexFunc(declared, func(v Variable) bool { return v.Name == name })
}

func declaredIn(owner reflect.Type) []Variable {
	var variables []Variable
	for _, field := range reflect.VisibleFields(owner) {
		if field.Name == "Adapters" {
			for _, settings := range newAdapterSettings() {
				variables = append(variables, declaredIn(reflect.TypeOf(settings).Elem())...)
			}
		} else if tag := field.Tag.Get("env"); tag != "" {
			v := Variable{onlyIn: field.Tag.Get("only"), sentTo: field.Tag.Get("sentTo"), field: field, owner: owner}
			v.repository = field.Tag.Get("repository")
			v.Name, v.Default, _ = strings.Cut(tag, ", default=")
			v.Min, _ = strconv.ParseFloat(field.Tag.Get("min"), 64)
			v.Max, _ = strconv.ParseFloat(field.Tag.Get("max"), 64)
			variables = append(variables, v)
		}
	}
	return variables
}

func newAdapterSettings() []any {
	var settings []any
	for _, known := range agents.All() {
		if known.Variables != nil {
			settings = append(settings, known.Variables())
		}
	}
	return settings
}

// decode fills a tagged struct from the values given, never from this process's environment.
func decode(target any, values map[string]string) error {
	err := envconfig.ProcessWith(context.Background(), &envconfig.Config{Target: target, Lookuper: envconfig.MapLookuper(values)})
	// The library wraps the cause in the names of Go fields.
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// check decodes one value by itself, as the library stops at the first bad one. It returns the text to give the library.
func (v Variable) check(text string) (string, error) {
	bounds := "from " + strconv.FormatFloat(v.Min, 'f', -1, 64) + " to " + strconv.FormatFloat(v.Max, 'f', -1, 64)
	notANumber := errors.New("it must be a number " + bounds)
	scratch := reflect.New(v.owner)
	value := scratch.Elem().FieldByIndex(v.field.Index)
	if value.CanInt() {
		// The library would read 020 as octal, and refuse 08.
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return "", notANumber
		}
		text = strconv.FormatInt(number, 10)
	}
	err := decode(scratch.Interface(), map[string]string{v.Name: text})
	if errors.Is(err, strconv.ErrSyntax) || errors.Is(err, strconv.ErrRange) {
		return "", notANumber
	} else if err != nil {
		return "", err
	}
	if disabled, ok := value.Interface().(detectors.Disabled); ok {
		return text, disabled.Check(all.Switchable())
	}
	if v.Max == 0 {
		return text, nil
	}
	number := value.Convert(reflect.TypeFor[float64]()).Float()
	// Written so that NaN is out of bounds.
	if inBounds := number >= v.Min && number <= v.Max; !inBounds {
		return "", errors.New("it must be " + bounds)
	}
	return text, nil
}
