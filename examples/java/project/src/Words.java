public class Words {
    public static int count(String text) {
        return text.isBlank() ? 0 : text.trim().split(" ").length;
    }
}
