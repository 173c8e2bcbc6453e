// A subject for probes on functions that are reached through thunks and a deleting destructor. Each runs once.
volatile int sink;

struct First {
    virtual ~First() = default;
};

struct Second {
    virtual ~Second() = default;
    virtual void small(int value) = 0;
    virtual void kept(int value) = 0;
};

struct Both : First, Second {
    int count = 0;
    ~Both() override;
    void small(int value) override;
    void kept(int value) override;
};

Both::~Both()
{
    sink = count;
}

void Both::small(int value)
{
    sink = value + count;
}

__attribute__((noinline)) void Both::kept(int value)
{
    sink = value - count;
}

int main()
{
    Second *volatile object = new Both;
    object->small(1);
    object->kept(2);
    delete object;
}
