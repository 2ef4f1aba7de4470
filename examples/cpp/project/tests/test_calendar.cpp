#include <cassert>

#include "calendar.h"

int main() {
    assert(is_leap_year(2024));
    assert(!is_leap_year(1900));
    assert(days_in_year(2023) == 365);
}
