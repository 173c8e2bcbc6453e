# For a libsear in an unusual place, set PKG_CONFIG_PATH.
CFLAGS ?= -std=c99 -pedantic -O2 -Wall -Wextra

stacks: stacks.c
	$(CC) $(CFLAGS) -o $@ $< $$(pkg-config --cflags --libs sear)
