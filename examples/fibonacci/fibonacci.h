#pragma once

// The nth Fibonacci number, the slow way: it calls itself about 1.6^n times.
long fibonacci(int n);
