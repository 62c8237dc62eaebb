/** One thread sleeps with a monitor held, and another waits for it in compiled code. */
public class Blocked {
    static final Object LOCK = new Object();
    static int entries;

    static void enter() { synchronized (LOCK) { entries++; } }

    static void want() { enter(); }

    static void hold() throws InterruptedException {
        synchronized (LOCK) {
            Thread other = new Thread(Blocked::want);
            other.start();
            while (other.getState() != Thread.State.BLOCKED) Thread.sleep(10);
            System.out.println("started");
            Thread.sleep(1_000_000);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < 5_000_000; i++) want();
        System.gc();
        hold();
    }
}
