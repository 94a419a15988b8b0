package blend

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// A field is a place in a struct.
type field struct{ start, size int }

// in returns the field's bytes in a block's body, and then 16 zeros. So a field that this file's struct lacks, or has
// in another size, can still be read as a text, two pointers or a UUID.
func (f field) in(body []byte) []byte {
	if f.start+f.size > len(body) {
		return make([]byte, 16)
	}
	return append(bytes.Clone(body[f.start:f.start+f.size]), make([]byte, 16)...)
}

// A layout is one struct as the Blender that saved a file had it.
type layout struct {
	// number is its place in the file's table, or -1 if the file has no such struct.
	number int
	fields map[string]field
}

// A table is the description of all structs that ends each file. Its sections start at multiples of four.
type table struct {
	file *File
	data []byte
	at   int
	// short says that something was read beyond the end.
	short bool
}

var arrayLength = regexp.MustCompile(`\[([0-9]{1,6})\]`)

// readLayouts returns the layouts of the named structs.
func (f *File) readLayouts(data []byte, names ...string) (map[string]layout, error) {
	t := &table{file: f, data: data, at: len("SDNA")}
	declarations := t.texts()
	types := t.texts()
	t.skipTag()
	sizes := t.shorts(len(types))
	layouts := map[string]layout{}
	for _, name := range names {
		layouts[name] = layout{number: -1}
	}
	malformed := errors.New("its table of structs is malformed")
	for number := range t.count() {
		kindAndCount := t.shorts(2)
		members := t.shorts(2 * kindAndCount[1])
		if t.short || kindAndCount[0] >= len(types) {
			return nil, malformed
		}
		name := types[kindAndCount[0]]
		if _, wanted := layouts[name]; !wanted {
			continue
		}
		fields, start := map[string]field{}, 0
		for i := 0; i < len(members); i += 2 {
			if members[i] >= len(sizes) || members[i+1] >= len(declarations) {
				return nil, malformed
			}
			// Blender's structs have no padding that they do not declare.
			fieldName, size := f.declared(declarations[members[i+1]], sizes[members[i]])
			fields[fieldName] = field{start, size}
			start += size
		}
		layouts[name] = layout{number, fields}
	}
	if t.short {
		return nil, malformed
	}
	return layouts, nil
}

// declared reads a declaration such as *rect[2], whose type has the given size.
func (f *File) declared(declaration string, typeSize int) (name string, size int) {
	size = typeSize
	if strings.Contains(declaration, "*") {
		size = f.pointerSize
	}
	for _, match := range arrayLength.FindAllStringSubmatch(declaration, -1) {
		length, _ := strconv.Atoi(match[1]) // They are digits.
		size = min(size*length, maxRecord)
	}
	name, _, _ = strings.Cut(strings.TrimLeft(declaration, "*"), "[")
	return name, size
}

func (t *table) take(size int) []byte {
	if t.at+size > len(t.data) {
		t.short = true
		return make([]byte, size)
	}
	t.at += size
	return t.data[t.at-size : t.at]
}

func (t *table) skipTag() { t.take(-t.at&3 + 4) }

func (t *table) count() int {
	t.skipTag()
	return min(int(t.file.order.Uint32(t.take(4))), len(t.data))
}

func (t *table) texts() []string {
	var texts []string
	for range t.count() {
		length := bytes.IndexByte(t.data[min(t.at, len(t.data)):], 0)
		if length < 0 {
			t.short = true
			break
		}
		texts = append(texts, string(t.take(length + 1)[:length]))
	}
	return texts
}

func (t *table) shorts(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = int(t.file.order.Uint16(t.take(2)))
	}
	return numbers
}
