package store

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Encode is the stored form of a record, for an Encoder to return.
func Encode(message proto.Message) []byte {
	data, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, message)
	if err != nil {
		data, _ = proto.MarshalOptions{}.MarshalAppend([]byte{}, ValidText(message))
	}
	return data
}

// ValidText returns the message, or a repaired copy if some of its text is not UTF-8. File names need not be,
// and protobuf refuses to read or send such a message.
func ValidText[Message proto.Message](message Message) Message {
	if _, err := proto.Marshal(message); err != nil {
		message = proto.CloneOf(message)
		repairFields(message.ProtoReflect())
	}
	return message
}

func repairFields(message protoreflect.Message) {
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsMap():
			entries := message.NewField(field)
			value.Map().Range(func(key protoreflect.MapKey, entry protoreflect.Value) bool {
				entries.Map().Set(repaired(key.Value()).MapKey(), repaired(entry))
				return true
			})
			message.Set(field, entries)
		case field.IsList():
			for i := range value.List().Len() {
				value.List().Set(i, repaired(value.List().Get(i)))
			}
		default:
			message.Set(field, repaired(value))
		}
		return true
	})
}

func repaired(value protoreflect.Value) protoreflect.Value {
	switch content := value.Interface().(type) {
	case string:
		return protoreflect.ValueOfString(strings.ToValidUTF8(content, "\uFFFD"))
	case protoreflect.Message:
		repairFields(content)
	}
	return value
}
