CFLAGS = -Wall -I.

all: clamp.o

test_clamp: tests/test_clamp.c clamp.o
	$(CC) $(CFLAGS) -o $@ $^

check: test_clamp
	./test_clamp

.PHONY: all check
