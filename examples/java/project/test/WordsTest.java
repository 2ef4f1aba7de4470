import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class WordsTest {
    @Test
    void countsWords() {
        assertEquals(2, Words.count("two words"));
    }

    @Test
    void blankTextHasNone() {
        assertEquals(0, Words.count("  "));
    }
}
