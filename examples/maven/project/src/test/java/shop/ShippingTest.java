package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class ShippingTest {
    @Test
    void smallOrdersPay() {
        assertEquals(495, Shipping.cents(1200));
    }

    @Test
    void largeOrdersAreFree() {
        assertEquals(0, Shipping.cents(8000));
    }
}
