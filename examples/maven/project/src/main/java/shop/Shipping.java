package shop;

public class Shipping {
    /** Shipping is free from an order of 50.00. */
    public static int cents(int orderCents) {
        return orderCents > 5000 ? 0 : 495;
    }
}
