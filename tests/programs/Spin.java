/** Spends its time in one method that the JVM compiles, and prints its pid. */
public class Spin {
    static volatile long sink;

    static void spin() {
        for (int i = 0; i < 30000000; i++)
            sink = i;
    }

    public static void main(String[] arguments) {
        spin();
        System.out.println(ProcessHandle.current().pid());
    }
}
