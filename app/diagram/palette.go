package diagram

import "image/color"

// Palette is the colours of a drawing.
type Palette struct {
	Background color.NRGBA
	// Accent marks the selection.
	Accent                color.NRGBA
	card, text, muted     color.NRGBA
	line, problem, caveat color.NRGBA
	tint                  float64 // how much of its hue a box's head has
}

// Light returns the palette for a light background.
func Light() Palette {
	return Palette{rgb(0xf8f9fb), rgb(0x1668e3), rgb(0xffffff), rgb(0x1b2029), rgb(0x565f6e), rgb(0x8d96a5), rgb(0xd92d20), rgb(0xb96b00), 0.22}
}

// Dark returns the palette for a dark background.
func Dark() Palette {
	return Palette{rgb(0x15171c), rgb(0x62a5ff), rgb(0x23262e), rgb(0xeceff4), rgb(0xaab2c0), rgb(0x6b7484), rgb(0xf9564b), rgb(0xe9a23b), 0.36}
}

var familyHues = [familyCount]color.NRGBA{
	arithmetic: rgb(0xc4a31a), layer: rgb(0x3b7be0), attention: rgb(0xd04fb0), normalization: rgb(0x36a45c),
	activation: rgb(0xec7a2e), reduction: rgb(0x16a5b5), indexing: rgb(0x8d68de), shaping: rgb(0x8a94a6),
	control: rgb(0xa9745b), terminal: rgb(0x5d6b82),
}

var weightSigns = map[Kind]Mark{
	Parameter: {Color: rgb(0x3b7be0), Note: "P"}, Buffer: {Color: rgb(0x1f9a72), Note: "B"}, Constant: {Color: rgb(0x7b8494), Note: "C"},
}

// Legend explains the colours of operators and the signs of weights.
func Legend() []Mark {
	var legend []Mark
	for family, name := range familyNames {
		legend = append(legend, Mark{Color: familyHues[family], Note: name})
	}
	for kind := Parameter; kind <= Constant; kind++ {
		legend = append(legend, Mark{Color: weightSigns[kind].Color, Note: weightSigns[kind].Note + ": " + kindNames[kind]})
	}
	return legend
}

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

func opaque(c color.Color) color.NRGBA {
	converted := color.NRGBAModel.Convert(c).(color.NRGBA)
	converted.A = 0xff
	return converted
}

// mix returns a with so much of b.
func mix(a, b color.NRGBA, share float64) color.NRGBA {
	blend := func(x, y uint8) uint8 { return uint8(float64(x)*(1-share) + float64(y)*share + 0.5) }
	return color.NRGBA{blend(a.R, b.R), blend(a.G, b.G), blend(a.B, b.B), 0xff}
}
