#include "calendar.h"

bool is_leap_year(int year) {
    return year % 4 == 0 && year % 100 != 0;
}

int days_in_year(int year) {
    return is_leap_year(year) ? 366 : 365;
}
