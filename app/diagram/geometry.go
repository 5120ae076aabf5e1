package diagram

// Point is a place in a picture, in units that are pixels at zoom 1.
type Point struct{ X, Y float64 }

// Add returns p + q.
func (p Point) Add(q Point) Point { return Point{p.X + q.X, p.Y + q.Y} }

// Sub returns p - q.
func (p Point) Sub(q Point) Point { return Point{p.X - q.X, p.Y - q.Y} }

// Mul returns p * factor.
func (p Point) Mul(factor float64) Point { return Point{p.X * factor, p.Y * factor} }

// Rect is an upright rectangle.
type Rect struct{ Min, Max Point }

func rect(x, y, width, height float64) Rect { return Rect{Point{x, y}, Point{x + width, y + height}} }

// Size returns the width and height.
func (r Rect) Size() Point { return r.Max.Sub(r.Min) }

// Centre returns the middle.
func (r Rect) Centre() Point { return r.Min.Add(r.Max).Mul(0.5) }

// Grow returns r with a margin on every side.
func (r Rect) Grow(margin float64) Rect {
	return Rect{r.Min.Sub(Point{margin, margin}), r.Max.Add(Point{margin, margin})}
}

// Overlaps reports whether two rectangles touch.
func (r Rect) Overlaps(s Rect) bool {
	return r.Min.Y <= s.Max.Y && s.Min.Y <= r.Max.Y && r.Min.X <= s.Max.X && s.Min.X <= r.Max.X
}

// Has reports whether a point lies in r.
func (r Rect) Has(p Point) bool { return r.Overlaps(Rect{p, p}) }
