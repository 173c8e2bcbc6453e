package main

type tree struct{ left, right *tree }

var kept [8]*tree

func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func main() {
	for i := 0; i < 80; i++ {
		kept[i%len(kept)] = grow(16)
	}
}
