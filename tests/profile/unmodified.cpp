// A C++ program for `dusk run`. With an argument it leaks.
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace shop {

struct Order {
    std::string name = std::string(50, 'x');
};

Order *volatile kept;

__attribute__((noinline)) void leak_orders(int count) {
    for (int i = 0; i < count; i++)
        kept = new Order;
    kept = nullptr;
}

} // namespace shop

static void throw_and_catch() {
    thread_local std::vector<std::unique_ptr<shop::Order>> orders;
    for (int i = 0; i < 100; i++) {
        try {
            orders.push_back(std::make_unique<shop::Order>());
            throw std::runtime_error(orders.back()->name);
        } catch (const std::runtime_error &error) {
            orders.back()->name += error.what();
        }
    }
}

int main(int argc, char **) {
    static auto *volatile never_destroyed = new std::map<int, std::string>;
    (*never_destroyed)[1] = std::string(100, 'y');
    std::thread first(throw_and_catch), second(throw_and_catch);
    throw_and_catch();
    first.join();
    second.join();
    shop::leak_orders(argc > 1 ? 100 : 0);
    shop::kept = new shop::Order[0];
    std::cout << "done\n" << std::flush;
}
